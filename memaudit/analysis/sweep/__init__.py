"""From a file of indicators to every place in a case where one occurs."""
