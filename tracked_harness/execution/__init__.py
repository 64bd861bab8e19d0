"""From (algorithm, split) to a fit: in this process, in workers, or on a Dask cluster."""
