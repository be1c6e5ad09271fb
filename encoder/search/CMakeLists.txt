# The search of efforts 2 and 3.
