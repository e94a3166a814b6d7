"""The interface of a behavioural rule, and the rules that are built in."""
