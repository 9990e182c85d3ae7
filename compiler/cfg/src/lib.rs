//! Turns a front end's jumps and variables into structured SSA form.
