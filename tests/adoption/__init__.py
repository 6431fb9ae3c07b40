"""Other sites' configurations, started by hand and then adopted. See docs/adopting.md."""
