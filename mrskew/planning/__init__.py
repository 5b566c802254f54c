"""From key counts to a partition map. Pure: no mrjob and no I/O."""
