//! Files as editors and other systems really save them, before a run and in the middle of one.
