"""The compiler of rules: from the graph of a rule's steps to one loop, with a learner in each vector lane."""
