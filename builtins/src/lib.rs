//! The kernel library: signatures and bodies of the built-in functions.
