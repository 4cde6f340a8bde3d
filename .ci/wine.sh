#!/usr/bin/env bash
# Windows's Python under Wine, with this checkout and its locked dependencies. Debian, x86-64.
#   .ci/wine.sh setup                   # needs wine, wine64, binutils, micromamba and uv
#   .ci/wine.sh pytest -n0              # or any other module: .ci/wine.sh simstudy run quickstart
#   .ci/wine.sh stop                    # ends every program of this Wine
# Everything is kept in WINE_FOLDER. Delete it to set up afresh.
set -euo pipefail
checkout=$(cd "$(dirname -- "$0")/.." && pwd)
folder=${WINE_FOLDER:-${XDG_CACHE_HOME:-$HOME/.cache}/simstudy-wine}
version=3.13 # under Wine, Dask's clock spins in older Pythons
export WINEPREFIX=$folder/prefix WINEDEBUG=-all WINEARCH=win64
# Microsoft's own C library, and no .NET, browser or debugger to wait for a click.
# No mount manager either, which doubles the time that it takes to open a file.
export WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml,winedbg.exe,mountmgr.sys='
export WINEPATH='C:\python;C:\python\Library\bin'
unset PYTHONDONTWRITEBYTECODE # nothing is compiled at setup
python=$WINEPREFIX/drive_c/python
# As users have it. Its python.exe is a launcher, so each process has one more above it.
venv=$WINEPREFIX/drive_c/venv
packages=$venv/Lib/site-packages

# Tests that need what Wine 8 lacks. They run on Windows itself.
left_out=(
  # CreateSymbolicLinkW reports success and makes nothing.
  tests/cli/test_ownership.py::test_links_and_a_forged_record_reach_nothing_outside
  tests/cli/test_ownership.py::test_a_linked_report_folder_is_not_taken_for_an_earlier_releases
  tests/runner/test_merge.py::test_no_code_is_run_and_no_link_followed
  # GetExtendedTcpTable gives 0 for the process of every port.
  tests/clusters/test_workers.py::test_the_local_cluster_opens_no_port
  tests/clusters/test_workers.py::test_a_batch_cluster_speaks_only_tls_at_one_address
  # GenerateConsoleCtrlEvent sends Ctrl-C, but not Ctrl-Break.
  'tests/study/test_interruptions.py::test_a_stopped_driver_leaves_no_worker_and_continues[CTRL_BREAK'
)
export PYTEST_ADDOPTS="${left_out[*]/#/--deselect=} ${PYTEST_ADDOPTS:-}"

# Python starts under Wine only if all three standard streams are pipes.
piped() { true | wine "$@" 2>&1 | cat; }

setup() {
  mkdir -p "$folder"
  wineboot --init
  winecfg -v win10
  micromamba create --yes --quiet --prefix "$python" --platform win-64 \
    --channel conda-forge "python=$version"
  rm "$python/DLLs/_wmi.pyd" # it hangs under Wine, and `platform` manages without
  # Wine 8 lacks this function, which shutil uses only if Python offers it.
  echo 'import _winapi; del _winapi.CopyFile2' >"$python/Lib/sitecustomize.py"
  piped "$python/python.exe" -m venv --without-pip 'C:\venv'
  uv export --quiet --project "$checkout" --frozen --no-emit-project --no-hashes \
    --output-file "$folder/requirements.txt"
  uv pip install --quiet --python-platform x86_64-pc-windows-msvc --python-version "$version" \
    --no-compile-bytecode --target "$packages" \
    --requirements "$folder/requirements.txt" --editable "$checkout"
  # It also lacks this library, from which wheels written in Rust take their random numbers.
  printf 'LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' \
    >"$folder/forward.def"
  ld -m i386pep --shared --entry 0 "$folder/forward.def" \
    -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
  touch "$folder/ready"
}

case ${1:?usage: $0 setup | stop | MODULE [ARGUMENT...]} in
setup) [[ -f $folder/ready ]] || setup ;;
stop) wineserver --kill || true ;;
*)
  [[ -f $folder/ready ]] || setup
  winepath --windows "$checkout" >"$packages/checkout.pth"
  piped "$venv/Scripts/python.exe" -m "$@"
  ;;
esac
