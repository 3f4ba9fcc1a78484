//! What each command shows. A view decides nothing: it lays out what it is given.

pub mod counters;
pub mod dat;
pub mod device;
pub mod findings;
mod fold;
pub mod gids;
pub mod junit;
pub mod link;
pub mod ports;
pub mod resolutions;
pub mod topology;
pub mod traffic;
