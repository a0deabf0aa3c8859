"""What every layer uses: errors, array types, seeds, compiling, safe writing and users' own code."""
