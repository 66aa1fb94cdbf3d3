"""Tables, built-in sets and generators, and the ways to hold rows out."""
