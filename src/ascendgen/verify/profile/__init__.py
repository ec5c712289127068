"""`profile`: where the modelled time of one call goes."""
