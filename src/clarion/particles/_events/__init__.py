"""Events, from the step that records them to the births or readings that they become."""
