"""Major's 2010 method, as published."""
