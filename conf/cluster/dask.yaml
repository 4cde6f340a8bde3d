# A Dask scheduler that is already running, at cluster.address
kind: dask
