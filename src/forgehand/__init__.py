"""An AI code reviewer that a team can host, trust and afford."""
