# Blue, yellow and red differ in lightness as well as hue, so they stay apart in
# protanopia, deuteranopia and tritanopia. The scale only ever grows lighter.
background: "#121212"
text: "#d0d0d0"
bright: "#ffffff"
dim: "#949494"
border: "#585858"
accent: "#d7afff"
selection: "#262626"
good: "#00afff"
warning: "#ffff5f"
broken: "#ff5f00"
scale: ["#5f5faf", "#0087d7", "#00afff", "#87d7ff", "#d7ffff"]
series: ["#0087ff", "#d7af00", "#ffffff", "#af5f87", "#87d7ff", "#ffff00"]
ansi:
  background: black
  text: white
  bright: bright-white
  dim: faint
  border: faint
  accent: bright-white
  good: bright-cyan
  warning: bright-yellow
  broken: bright-red
  scale: [bright-blue, cyan, bright-cyan, bright-white]
  series: [bright-blue, yellow, bright-white, magenta, bright-cyan, bright-black]
