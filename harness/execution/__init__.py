"""One executor interface and one scheduler, for threads, processes and Dask."""
