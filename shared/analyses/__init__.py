"""When and where pollution occurs: the analyses behind the console and `hazecast report`."""
