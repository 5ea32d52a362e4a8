"""Find, audit and repair numbers and units in translations."""
