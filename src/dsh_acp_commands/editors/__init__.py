"""Where editors keep their settings, and how our entry gets in and out."""
