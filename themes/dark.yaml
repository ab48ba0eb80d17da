# For a dark terminal. Each colour is in the 256-colour palette, so it looks the same under tmux.
background: "#121212"
text: "#d0d0d0"
bright: "#ffffff"
dim: "#949494"
border: "#585858"
accent: "#5fafff"
selection: "#262626"
good: "#5fd787"
warning: "#ffd75f"
broken: "#ff5f5f"
scale: ["#5f5faf", "#5f87d7", "#00afd7", "#00d7af", "#5fd787"]
series: ["#5fafff", "#d7af5f", "#af87ff", "#00d7af", "#ffafd7", "#afd75f"]
ansi:
  background: black
  text: white
  bright: bright-white
  dim: faint
  border: faint
  accent: bright-cyan
  good: bright-green
  warning: bright-yellow
  broken: bright-red
  scale: [bright-blue, cyan, bright-cyan, bright-green]
  series: [bright-blue, yellow, bright-magenta, bright-cyan, bright-white, green]
