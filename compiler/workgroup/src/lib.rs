//! Turns a work-item's code into vectorised loops over work-groups.
