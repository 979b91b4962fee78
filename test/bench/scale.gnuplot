# Draws $points, whose columns are tenants, restart, memory and onboarding.
set terminal svg size 1050,320 font "sans-serif,12" background "white"
set multiplot layout 1,3
set logscale xy
set grid
set key top left Left reverse
set xlabel "tenants"
fewest = real(word($points[1], 1))
set xrange [fewest/1.5:real(word($points[|$points|], 1))*1.5]
do for [column=2:4] {
	set title word('"" "Restart until all are active (s)" "Memory of all roles (MiB)" "One more tenant (ms)"', column)
	first = real(word($points[1], column))
	set yrange [first/2:first*150]
	plot $points using 1:column with linespoints pointtype 7 linewidth 2 title "measured", \
		first*x/fewest dashtype 2 linecolor "gray40" title "linear"
}
unset multiplot
