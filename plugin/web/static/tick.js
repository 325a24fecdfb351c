// The page's pulse. A hidden tab's own timers fire once a minute, but those of a worker keep time.
setInterval(() => postMessage(null), 250);
