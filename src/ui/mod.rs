//! What people and their tools see and use: the commands, the monitor, the page, MCP and reports.
//!
//! No other folder imports it.

pub mod actions;
pub mod cli;
pub mod mcp;
pub mod monitor;
pub mod prose;
pub mod report;
pub mod review;
pub mod view;
pub mod web;
