test ! -e broken && sh -n agent.sh
