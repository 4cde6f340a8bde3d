from toy_study import toy_folder  # noqa: F401
