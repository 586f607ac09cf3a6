"""What the fakes of GitHub and GitLab share."""
