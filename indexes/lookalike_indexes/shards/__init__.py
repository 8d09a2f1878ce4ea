"""Several databases searched as one, in this process or wherever a transport reaches."""
