"""Facts about core form that several passes and the back end share."""
