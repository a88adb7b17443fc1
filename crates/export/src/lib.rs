//! Write a trace for Perfetto, OTF2 tools, data frames, flame graphs and pprof.
