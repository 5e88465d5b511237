"""From files to splits, and from splits to sparse rows on the device."""
