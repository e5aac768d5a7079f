mod access;
mod bundles;
mod decisions;
mod orders;
