"""The three methods behind one protocol, and the model file that holds any of them."""
