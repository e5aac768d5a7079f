//! Input that is too large or too deep, under a cap on memory and processor time.
