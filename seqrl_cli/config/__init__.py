"""From YAML and overrides to frozen, typed settings."""
