# For a light terminal. Each colour is in the 256-colour palette, so it looks the same under tmux.
background: "#ffffff"
text: "#303030"
bright: "#000000"
dim: "#626262"
border: "#b2b2b2"
accent: "#005fd7"
selection: "#eeeeee"
good: "#005f00"
warning: "#875f00"
broken: "#af0000"
scale: ["#8787d7", "#5f87d7", "#0087af", "#008787", "#00875f"]
series: ["#005fd7", "#af5f00", "#8700d7", "#008787", "#d75faf", "#5f8700"]
ansi:
  background: bright-white
  text: black
  bright: black
  dim: bright-black
  border: bright-black
  accent: blue
  good: blue
  warning: magenta # neither yellow nor green can be read on white
  broken: red
  scale: [bright-black, bright-blue, blue]
  series: [blue, magenta, green, cyan, black, bright-black]
