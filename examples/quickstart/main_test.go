package main

func Example() {
	main()
	// Output:
	// interrupted "Who signs off $1250?"
	// done ["reviewed" "signed off by Dana" "paid $1250"]
}
