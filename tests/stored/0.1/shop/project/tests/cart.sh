test -e cart.txt
