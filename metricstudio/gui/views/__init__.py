"""The tabs: one file a view, each a `base.View`."""
