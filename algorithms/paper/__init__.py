"""The method of Wachinger, Keil and Navab (2005), for axial stacks."""
