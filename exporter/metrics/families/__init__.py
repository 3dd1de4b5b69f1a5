"""The families of a cluster, by topic. They choose and label figures, and work out none."""
