//! Edits a host's settings so that its calls pass through Sealtrail, and undoes that.
