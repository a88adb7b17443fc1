mod tables;
mod traces;
