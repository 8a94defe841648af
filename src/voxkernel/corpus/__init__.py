"""Reading the lists that name recordings, speakers and trials."""
