//! The cranecl command.
