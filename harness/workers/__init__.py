"""Workers run one solver: in a supervised process, in this process, or on a Dask worker."""
