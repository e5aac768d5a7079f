//! What earlier releases stored must open, and what later ones store must be refused by name.
