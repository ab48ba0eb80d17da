# For projectors, which wash out greys and show whatever background the terminal has: this paints its own.
paint: true
background: "#000000"
text: "#ffffff"
bright: "#ffffff"
dim: "#d0d0d0"
border: "#b2b2b2"
accent: "#00ffff"
selection: "#0000af"
good: "#00ff5f"
warning: "#ffff00"
broken: "#ff8787"
scale: ["#8787ff", "#00afff", "#00d7ff", "#00ffd7", "#87ff87"]
series: ["#00afff", "#ffaf00", "#d787ff", "#00ffd7", "#ffffff", "#afff00"]
ansi:
  background: black
  text: bright-white
  bright: bright-white
  dim: white
  border: white
  accent: bright-cyan
  good: bright-green
  warning: bright-yellow
  broken: bright-red
  scale: [bright-blue, cyan, bright-cyan, bright-green]
  series: [bright-blue, yellow, bright-magenta, bright-cyan, bright-white, bright-green]
