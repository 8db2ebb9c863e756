"""The filters on a Parquet table larger than memory, summed over its partitions on Dask.

A sample settles the kinds of the columns, their bins and their quantiles. The filters themselves
are the local ones: they ask this statistics the same questions.
"""
