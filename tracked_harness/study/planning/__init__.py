"""From a request to a plan. All that can be wrong with the input is found here, before anything is written."""
